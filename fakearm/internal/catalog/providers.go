package catalog

import "strings"

// microsoftProviders are the namespaces of Microsoft's article "Find resource providers by Azure
// services". The last three lines are providers that the article leaves out.
var microsoftProviders = func() map[string]bool {
	known := map[string]bool{}
	for name := range strings.FieldsSeq(`
		AAD ADHybridHealthService AVS Addons Advisor AlertsManagement AnalysisServices ApiManagement App
		AppConfiguration AppPlatform Attestation Authorization Automation AutonomousSystems AzureActiveDirectory
		AzureArcData AzureData AzureStack AzureStackHCI Batch Billing BingMaps Blockchain BlockchainTokens Blueprint
		BotService Cache Capacity Cdn CertificateRegistration ChangeAnalysis ChangeSafety ClassicCompute
		ClassicInfrastructureMigrate ClassicNetwork ClassicStorage ClassicSubscription CognitiveServices Commerce
		Communication Compute Consumption ContainerInstance ContainerRegistry ContainerService CostManagement
		CostManagementExports CustomProviders CustomerLockbox DBforMariaDB DBforMySQL DBforPostgreSQL DataBox
		DataBoxEdge DataCatalog DataFactory DataLakeAnalytics DataLakeStore DataMigration DataProtection DataShare
		Databricks DesktopVirtualization DevCenter DevOpsInfrastructure DevSpaces DevTestLab DeviceRegistry
		DeviceUpdate Devices DigitalTwins DocumentDB DomainRegistration DynamicsLcs Edge ElasticSan
		EnterpriseKnowledgeGraph EventGrid EventHub Features GuestConfiguration HDInsight HanaOnAzure
		HardwareSecurityModules HealthcareApis HybridCompute HybridData HybridNetwork ImportExport Insights Intune
		IoTCentral IoTOperations IoTSpaces KeyVault Kubernetes KubernetesConfiguration Kusto LabServices
		LoadTestService Logic MachineLearningServices Maintenance ManagedIdentity ManagedNetwork ManagedServices
		Management Maps Marketplace MarketplaceApps MarketplaceOrdering Microservices4Spring Migrate MobileNetwork
		Monitor NetApp Network Notebooks NotificationHubs ObjectStore OffAzure OperationalInsights
		OperationsManagement Peering PolicyInsights Portal PowerBI PowerBIDedicated PowerPlatform ProjectBabylon
		Purview Quantum RecoveryServices RedHatOpenShift Relay ResourceGraph ResourceHealth ResourceNotification
		Resources SaaS Scheduler Search Security SecurityInsights SerialConsole ServiceBus ServiceFabric Services
		SignalRService SoftwarePlan Solutions Sql SqlVirtualMachine StorSimple Storage StorageCache StorageSync
		StreamAnalytics Subscription Support Synapse Token VMware VMwareCloudSimple VSOnline VirtualMachineImages
		VisualStudio Web WindowsDefenderATP WindowsESU WindowsIoT WorkloadMonitor

		Automanage AzureFleet Chaos CodeSigning ComputeSchedule ConfidentialLedger Confluent Dashboard Datadog
		Elastic ExtendedLocation Fabric HybridConnectivity HybridContainerService Media MixedReality NetworkCloud
		NetworkFunction Quota ServiceLinker ServiceNetworking StandbyPool StorageMover TimeSeriesInsights`) {
		known["microsoft."+strings.ToLower(name)] = true
	}
	return known
}()

// IsProvider reports whether Azure has a resource provider with this namespace, in any case.
func IsProvider(namespace string) bool { return microsoftProviders[strings.ToLower(namespace)] }
